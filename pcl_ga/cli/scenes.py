"""Commands that work on whole scenes."""
