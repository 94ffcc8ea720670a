"""The process in which labgrid runs, one for each board. Nothing else imports labgrid."""
