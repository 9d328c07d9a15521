"""The search for schedules by timing, and the store of its winners."""
