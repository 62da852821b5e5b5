"""What is fixed to a camera: learning it from the frames of enrolled people, and taking it out of each region."""
