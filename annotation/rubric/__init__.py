"""What a study asks: criterion kinds, the rubric and the study settings. No database."""
