"""Kill, cut and starve real servers and writers, and check that nothing acknowledged is lost or doubled."""
