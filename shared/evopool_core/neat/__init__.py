"""neat-GP-LS (Juárez-Smith and Trujillo, 2016), and nothing else. Start at `generation`."""
