"""The pages of the report, samples and validations. Each imports the statistics only when it is asked for."""
