"""Support vector machines: `SVC` with any kernel, and `LinearSVC`."""
