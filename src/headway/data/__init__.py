"""Reading files, the roles of columns, and tasks."""
