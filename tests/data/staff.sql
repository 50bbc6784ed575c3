-- An invented clinic's staff, with values that are awkward to print. Loads into PostgreSQL, MariaDB, SQLite and DuckDB.
CREATE TABLE staff (
  home_address TEXT,
  staff_no     INTEGER PRIMARY KEY,
  surname      VARCHAR(60),
  given_name   VARCHAR(60),
  grade        VARCHAR(20),
  salary       DECIMAL(10, 2),
  dob          DATE,
  hired_at     TIMESTAMP,
  remarks      TEXT,
  extra        TEXT,
  postal_address TEXT
);
INSERT INTO staff VALUES
('Old Forge, Zennorby
Pendlequay', 7001, 'Vashtenko', 'Ilyarra', 'band-a', 81234.50, '1971-05-21', '2019-04-02 08:15:00',
 'Prefers the late shift | weekends only; reach her at ilyarra.v@example.org, not on the ward line, until further notice',
 '{"locker": "north", "next_of_kin": {"name": "Brannoch Vashtenko", "relation_code": 4}, "last_name": "Oddlebury"}', 'Kestrelgate 4'),
(NULL, 7002, '鈴ヶ森', '千代香', 'band-b', 64321.00, '1988-12-09', '2021-10-11 13:45:30', NULL, NULL, NULL),
('Sturmhöhenweg 9', 7003, 'de la Quintavalle', 'Åsgerður', 'band-c', NULL, NULL, '2022-01-17 09:05:00',
 'Said "fine", twice', '{"locker": "south"}', 'c/o Wexcombe, Unit 2
Thrupmoor'),
('Calle Ñandubay 77', 7004, 'D''Ambrozzi', 'Zephyrine', NULL, 70987.25, '1993-07-30', '2023-06-05 17:20:10',
 'First line
second line, zeph.da@example.net', '{"locker": "west", "dob": "1960-02-14"}', 'Marrowfat Lane 1');
