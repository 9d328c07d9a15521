"""What `npuc report` shows: tables for the terminal, and one self-contained page."""
