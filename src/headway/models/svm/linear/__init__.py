"""`LinearSVC`: one class against the rest, solved until a duality gap certifies it."""
