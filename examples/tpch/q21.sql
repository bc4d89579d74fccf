-- Suppliers who kept orders waiting. The orders in question are found first; only their other lines travel.

-- exchange: broadcast
CREATE VIEW saudi AS SELECT n_nationkey FROM nation WHERE n_name = 'SAUDI ARABIA';

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey, s_name FROM supplier JOIN saudi ON s_nationkey = n_nationkey;

-- exchange: broadcast
CREATE VIEW late AS
SELECT l_orderkey, s_suppkey, s_name
FROM lineitem JOIN suppliers ON l_suppkey = s_suppkey
WHERE l_receiptdate > l_commitdate;

-- exchange: broadcast
CREATE VIEW suspects AS
SELECT o_orderkey, s_suppkey, s_name FROM orders JOIN late ON o_orderkey = l_orderkey WHERE o_orderstatus = 'F';

-- exchange: hash(o_orderkey)
CREATE VIEW others AS
SELECT o_orderkey, s_suppkey, s_name, late_lines, l_receiptdate > l_commitdate AS is_late
FROM lineitem JOIN (SELECT *, count(*) AS late_lines FROM suspects GROUP BY ALL) ON l_orderkey = o_orderkey
WHERE l_suppkey <> s_suppkey;

-- exchange: gather
-- partial
CREATE VIEW counts AS
SELECT s_name, sum(late_lines) AS late_lines
FROM (SELECT s_name, late_lines FROM others GROUP BY o_orderkey, s_suppkey, s_name, late_lines HAVING NOT bool_or(is_late))
GROUP BY s_name;

SELECT s_name, sum(late_lines)::BIGINT AS numwait FROM counts GROUP BY s_name ORDER BY numwait DESC, s_name LIMIT 100;
