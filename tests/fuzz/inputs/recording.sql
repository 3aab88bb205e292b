-- Each line damaged the fixture that is named above it in a way that once failed.
-- version-1
UPDATE task SET host = NULL;
UPDATE counters SET cpus = '0-1';
INSERT INTO places VALUES (NULL, -2147483648, 0, 0, 0, 0); UPDATE task SET levels = 255;
UPDATE metrics SET unit = CAST(x'e282' AS TEXT), formula = '$0'; UPDATE task SET levels = 255;
