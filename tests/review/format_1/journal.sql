BEGIN TRANSACTION;
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, setup INTEGER, text_key BLOB, outcomes TEXT, low_mass INTEGER,
    cells TEXT, UNIQUE (setup, text_key)
);
INSERT INTO "answers" VALUES(1,1,X'09DB58AD09E9DEB97A03F1B7661092A8','["size"]',0,'[3.0,0.995526,0.00437388,11,15,"There is a 3 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,0,0.0000499949,"",null]');
INSERT INTO "answers" VALUES(2,1,X'9E77EA9C88BE959DDD46E4543F5D0984','["size"]',0,'[4.0,0.995461,0.0044395,11,15,"There is a 4 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,0,0.0000499949,"",null]');
INSERT INTO "answers" VALUES(3,1,X'27D436EBC080AAC7C224584B93819F4B','["size"]',0,'[5.0,0.995016,0.00488434,11,15,"There is a 5 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,0,0.0000499949,"",null]');
INSERT INTO "answers" VALUES(4,1,X'1A151E88B7E93DD3D1579BD286C94ADB','["size","large"]',0,'[6.0,0.995714,0.0041861,11,15,"There is a 6 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.995764,"",null]');
INSERT INTO "answers" VALUES(5,1,X'34E8650FDD8EC87380C42D9D368500AE','["size","large"]',0,'[7.0,0.99574,0.00415984,11,15,"There is a 7 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.99579,"",null]');
INSERT INTO "answers" VALUES(6,1,X'D5AB944320AA89F8AADD0D5368A5786C','["size","large"]',0,'[8.0,0.995509,0.00439086,11,15,"There is a 8 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.995559,"",null]');
INSERT INTO "answers" VALUES(7,1,X'F9104BBF8D72981C316288FD47526B16','["size","large"]',0,'[9.0,0.995993,0.00390664,11,15,"There is a 9 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.996043,"",null]');
INSERT INTO "answers" VALUES(8,1,X'D204A77903559253739C6880C45F5C9B','["size","large"]',0,'[10.0,0.995462,0.00443845,11,16,"There is a 10 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.995512,"",null]');
INSERT INTO "answers" VALUES(9,1,X'5D4ED8624D546317117187CF0BF2F8CC','["size","large"]',0,'[11.0,0.996046,0.00385408,11,16,"There is a 11 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.996096,"",null]');
INSERT INTO "answers" VALUES(10,1,X'A9A5658DFC1C603F6760686390D45D7F','["size","large"]',0,'[12.0,0.996217,0.00368308,11,16,"There is a 12 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.996267,"",null]');
INSERT INTO "answers" VALUES(11,1,X'40835E3DC0A9342DAF2F76059C7602BD','["size","large"]',0,'[13.0,0.995763,0.00413654,11,16,"There is a 13 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.995813,"",null]');
INSERT INTO "answers" VALUES(12,1,X'BF629F546D6E029DBB61C25C08E6C108','["size","large"]',0,'[14.0,0.995586,0.00431399,11,16,"There is a 14 mm nodule in the right upper lobe.",null,0.999899,0.999899,null,null,null,1,0.995636,"",null]');
INSERT INTO "answers" VALUES(13,1,X'2343871698EFD1270F70959DEC41E15F','["size","large","review"]',0,'[6.0,0.981419,0.0184811,12,16,"There is a <6 mm nodule in the right lower lobe.",null,0.999899,0.999899,null,null,null,1,0.981469,"size;large",null]');
INSERT INTO "answers" VALUES(14,1,X'2513D9B9B79BD0C060031675C38F5853','[]',0,'[null,0.999899,0.999899,null,null,null,null,0.999899,0.999899,null,null,null,0,0.0000504948,"",null]');
CREATE TABLE counted (answer INTEGER, record TEXT, PRIMARY KEY (answer, record)) WITHOUT ROWID;
INSERT INTO "counted" VALUES(1,'r0');
INSERT INTO "counted" VALUES(2,'r1');
INSERT INTO "counted" VALUES(3,'r2');
INSERT INTO "counted" VALUES(4,'r3');
INSERT INTO "counted" VALUES(5,'r4');
INSERT INTO "counted" VALUES(6,'r5');
INSERT INTO "counted" VALUES(7,'r6');
INSERT INTO "counted" VALUES(8,'r7');
INSERT INTO "counted" VALUES(9,'r8');
INSERT INTO "counted" VALUES(10,'r9');
INSERT INTO "counted" VALUES(11,'r10');
INSERT INTO "counted" VALUES(12,'r11');
INSERT INTO "counted" VALUES(13,'bound');
INSERT INTO "counted" VALUES(14,'clear');
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, setup INTEGER, finished TEXT, written TEXT, records INTEGER,
    new_records INTEGER, new_outcomes TEXT
);
INSERT INTO "runs" VALUES(1,1,'2027-01-07T22:19:43+00:00','2117d12f1cec64ec5380b0a01d140bd2797862573fff47e3a6e12fbc31951f78',15,14,'{"size": 13, "large": 10, "review": 1}');
CREATE TABLE setups (id INTEGER PRIMARY KEY, key TEXT UNIQUE);
INSERT INTO "setups" VALUES(1,'ebb449f296a0df4a56470db35c2183013af1578993c9136b1db9a35f5752d599');
COMMIT;
PRAGMA application_id = 1718776692;
PRAGMA user_version = 1;
