"""What the web page reads. Internal: nothing here is part of the public interface."""
