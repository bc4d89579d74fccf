-- Important stock. One stage feeds two: the grand total, and the parts that are compared with it.

-- exchange: broadcast
CREATE VIEW germany AS SELECT n_nationkey FROM nation WHERE n_name = 'GERMANY';

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey FROM supplier JOIN germany ON s_nationkey = n_nationkey;

-- exchange: hash(ps_partkey)
CREATE VIEW stock AS
SELECT ps_partkey, ps_supplycost * ps_availqty AS worth FROM partsupp JOIN suppliers ON ps_suppkey = s_suppkey;

-- exchange: broadcast
-- partial
CREATE VIEW subtotals AS SELECT sum(worth) AS worth FROM stock;

-- exchange: merge(value desc)
CREATE VIEW important AS
SELECT ps_partkey, sum(worth) AS value
FROM stock
GROUP BY ps_partkey
HAVING sum(worth) > (SELECT sum(worth) * 0.0001 FROM subtotals);

SELECT * FROM important ORDER BY value DESC;
