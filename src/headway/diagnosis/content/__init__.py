"""Looking into texts, images and sounds."""
