"""From tidy tables to the typed report. `schema` is its shape, and `build` makes it."""
