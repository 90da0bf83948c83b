"""Study files: one reader for every format, and the writer. No database."""
