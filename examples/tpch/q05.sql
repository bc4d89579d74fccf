-- Local supplier volume. Everything is narrowed to one region and broadcast, so no line item moves.

-- exchange: broadcast
CREATE VIEW asia AS SELECT r_regionkey FROM region WHERE r_name = 'ASIA';

-- exchange: broadcast
CREATE VIEW nations AS SELECT n_nationkey, n_name FROM nation JOIN asia ON n_regionkey = r_regionkey;

-- exchange: broadcast
CREATE VIEW customers AS
SELECT c_custkey, c_nationkey, n_name FROM customer JOIN nations ON c_nationkey = n_nationkey;

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey, s_nationkey FROM supplier;

-- exchange: broadcast
CREATE VIEW placed AS
SELECT o_orderkey, c_nationkey, n_name
FROM orders JOIN customers ON o_custkey = c_custkey
WHERE o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01';

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS amount
FROM lineitem
JOIN placed ON l_orderkey = o_orderkey
JOIN suppliers ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
GROUP BY n_name;

SELECT n_name, sum(amount) AS revenue FROM subtotals GROUP BY n_name ORDER BY revenue DESC;
