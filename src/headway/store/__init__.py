"""What a project keeps: settings, rows, runs, tags and corrections."""
