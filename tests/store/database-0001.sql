-- A dump of a database that the first release made.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE findings (
	finding_id VARCHAR NOT NULL,
	run_id VARCHAR NOT NULL,
	finding JSON NOT NULL,
	PRIMARY KEY (finding_id, run_id),
	FOREIGN KEY(run_id) REFERENCES runs (run_id)
);
INSERT INTO "findings" VALUES('f00d','abc','{"id": "f00d"}');
CREATE TABLE runs (
	run_id VARCHAR NOT NULL,
	prompt TEXT NOT NULL,
	status VARCHAR NOT NULL,
	verdict VARCHAR,
	"plan" JSON NOT NULL,
	settings JSON NOT NULL,
	delivery JSON NOT NULL,
	failure JSON,
	created_at DATETIME NOT NULL,
	completed_at DATETIME,
	PRIMARY KEY (run_id)
);
INSERT INTO "runs" VALUES('abc','a check','completed','changed','{"plan_id": "ecbcc473cb7e", "steps": [{"step_number": 1, "tool": "t", "input": {}, "reasoning": ""}]}','{"accel": "tcg", "sandbox": "bubblewrap", "jobs": 0, "cache_limit_gb": 20.0, "build_timeout": 7200.0, "boot_timeout": 120.0, "test_timeout": 120.0}','{"json_output": true}',NULL,'2020-01-01 14:31:21.869280','2020-01-01 14:31:21.874096');
CREATE TABLE steps (
	run_id VARCHAR NOT NULL,
	step_number INTEGER NOT NULL,
	status VARCHAR NOT NULL,
	output JSON,
	error JSON,
	seconds FLOAT,
	PRIMARY KEY (run_id, step_number),
	FOREIGN KEY(run_id) REFERENCES runs (run_id)
);
INSERT INTO "steps" VALUES('abc',1,'completed','{"verdict": "changed", "findings": [{"id": "f00d"}]}',NULL,1.0);
CREATE INDEX ix_runs_created_at ON runs (created_at);
COMMIT;
