"""What `import headway` offers."""
