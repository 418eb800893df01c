"""From sentences, as users hold them, to numbered features."""
