-- National market share. The last join, of a few sums with the nations, is left to the closing SELECT.

-- exchange: broadcast
CREATE VIEW steel AS SELECT p_partkey FROM part WHERE p_type = 'ECONOMY ANODIZED STEEL';

-- exchange: broadcast
CREATE VIEW america AS SELECT r_regionkey FROM region WHERE r_name = 'AMERICA';

-- exchange: broadcast
CREATE VIEW nations AS SELECT n_nationkey FROM nation JOIN america ON n_regionkey = r_regionkey;

-- exchange: broadcast
CREATE VIEW customers AS SELECT c_custkey FROM customer JOIN nations ON c_nationkey = n_nationkey;

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey, s_nationkey FROM supplier;

-- exchange: hash(o_orderkey)
CREATE VIEW placed AS
SELECT o_orderkey, year(o_orderdate) AS o_year
FROM orders JOIN customers ON o_custkey = c_custkey
WHERE o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31';

-- exchange: hash(l_orderkey)
CREATE VIEW sold AS
SELECT l_orderkey, s_nationkey, l_extendedprice * (1 - l_discount) AS volume
FROM lineitem JOIN steel ON l_partkey = p_partkey JOIN suppliers ON l_suppkey = s_suppkey;

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT o_year, s_nationkey, sum(volume) AS volume
FROM placed JOIN sold ON o_orderkey = l_orderkey
GROUP BY o_year, s_nationkey;

SELECT o_year, sum(CASE WHEN n_name = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS mkt_share
FROM subtotals JOIN nation ON s_nationkey = n_nationkey
GROUP BY o_year
ORDER BY o_year;
