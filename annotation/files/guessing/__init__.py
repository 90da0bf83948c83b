"""What each column holds, as far as its header and its cells tell. `layouts.py` puts the guesses in order."""
