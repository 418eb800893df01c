"""`SVC`: any kernel, solved in the dual."""
