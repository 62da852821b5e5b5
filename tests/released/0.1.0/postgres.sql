CREATE TABLE venule_api_keys (
	number BIGINT NOT NULL, 
	day INTEGER NOT NULL, 
	sealed BYTEA NOT NULL, 
	PRIMARY KEY (number)
);
CREATE INDEX ix_venule_api_keys_day ON venule_api_keys (day);
CREATE TABLE venule_audit (
	number BIGINT NOT NULL, 
	day INTEGER NOT NULL, 
	sealed BYTEA NOT NULL, 
	PRIMARY KEY (number)
);
CREATE INDEX ix_venule_audit_day ON venule_audit (day);
CREATE TABLE venule_failures (
	number BIGINT NOT NULL, 
	day INTEGER NOT NULL, 
	sealed BYTEA NOT NULL, 
	PRIMARY KEY (number)
);
CREATE INDEX ix_venule_failures_day ON venule_failures (day);
CREATE TABLE venule_gallery (
	schema_version INTEGER NOT NULL, 
	key_id VARCHAR(16) NOT NULL, 
	sealed BYTEA NOT NULL
);
CREATE TABLE venule_identities (
	number BIGINT NOT NULL, 
	name_tag INTEGER NOT NULL, 
	subject_tag INTEGER, 
	sealed BYTEA NOT NULL, 
	PRIMARY KEY (number)
);
CREATE INDEX ix_venule_identities_name_tag ON venule_identities (name_tag);
CREATE INDEX ix_venule_identities_subject_tag ON venule_identities (subject_tag);
CREATE TABLE venule_model (
	sealed BYTEA NOT NULL
);
CREATE TABLE venule_regions (
	number BIGINT NOT NULL, 
	sealed BYTEA NOT NULL, 
	PRIMARY KEY (number)
);
CREATE TABLE venule_removals (
	revision BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	PRIMARY KEY (revision)
);
CREATE INDEX ix_venule_removals_number ON venule_removals (number);
