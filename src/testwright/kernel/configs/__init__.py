"""A change under many configurations: choosing them, trying them, and naming what fails."""
