CREATE TABLE gardener (id INT PRIMARY KEY, nickname VARCHAR(40) NOT NULL, joined INT NOT NULL);
CREATE TABLE harvest (
  id INT PRIMARY KEY,
  gardener_id INT NOT NULL,
  crop VARCHAR(40) NOT NULL,
  grams INT NOT NULL,
  grade CHAR(1)
);

INSERT INTO gardener VALUES (1, 'north-plot', 2019), (2, 'pond-plot', 2021), (3, 'gate-plot', 2021), (4, 'shed-plot', 2023);
INSERT INTO harvest VALUES
  (1, 1, 'leek', 1200, 'A'),
  (2, 1, 'pea', 450, 'B'),
  (3, 2, 'leek', 800, 'B'),
  (4, 2, 'squash', 5200, 'A'),
  (5, 3, 'pea', 300, 'A'),
  (6, 3, 'pea', 650, NULL),
  (7, 3, 'chard', 900, 'C');
