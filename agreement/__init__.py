"""Statistics, reports, samples and validations."""
