"""The code on which the assignment bound under rules rests."""
