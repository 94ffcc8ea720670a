"""`kernel coverage`: what the tests run of some source files, and what they leave out."""
