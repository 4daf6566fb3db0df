"""What a person can ask for besides a review: an outline, a brief, or a typed task."""
