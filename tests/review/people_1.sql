BEGIN TRANSACTION;
CREATE TABLE acts (
    id INTEGER PRIMARY KEY, token TEXT UNIQUE, time TEXT, reader TEXT, mode TEXT, record TEXT,
    label_key BLOB, text_key BLOB, setup TEXT, undoes INTEGER
);
INSERT INTO "acts" VALUES(1,'100000000','2027-01-02T15:00:00+00:00','A','queue','a',X'FC96F74B32B9AEBBE7D9AD00221A9001',X'FC96F74B32B9AEBBE7D9AD00221A9001','c5fa02b04068bfdcb36502c60470b33ca2b539f0f7331ca4d3b41404622a68d4',NULL);
CREATE TABLE answers (
    act INTEGER, question TEXT, wording TEXT, value TEXT, unsure INTEGER, span TEXT,
    settles INTEGER, PRIMARY KEY (act, question)
);
INSERT INTO "answers" VALUES(1,'effusion','b15f11956a733d2e157e0fb049fcf4e29b07b96aedd570707a765b3b6739e403','0',0,'null',0);
CREATE TABLE cases (
    record TEXT, label_key BLOB, content, kept TEXT, PRIMARY KEY (record, label_key)
);
INSERT INTO "cases" VALUES('a',X'FC96F74B32B9AEBBE7D9AD00221A9001','A possible effusion.','{}');
COMMIT;
PRAGMA application_id = 1718776688;
PRAGMA user_version = 1;
