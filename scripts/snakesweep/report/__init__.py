"""What people read: the console, terminal tables and the HTML page."""
