"""moqi and other terminal agents on the same work, measured from outside."""
