"""The logic, one named query a file, in folders by topic."""
