"""Every sentence about a result, for the terminal and the page alike."""
