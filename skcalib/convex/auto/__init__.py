"""What kernel="auto" chooses: the scaling of the columns, the metric, the kernel, the landmarks."""
