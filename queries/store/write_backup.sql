-- Write one snapshot of the run to the new file :path, without its free pages.
VACUUM INTO :path;
