"""What the runs show: who has won, by how much, and what to do about it. No file is read here."""
