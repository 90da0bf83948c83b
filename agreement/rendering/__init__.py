"""The report as people read it. `outline` words a Report as a `document`, and each format writes that out."""
