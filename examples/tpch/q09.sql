-- Product type profit. The line items are shuffled twice: by part to find their cost, then by order to find their year.

-- exchange: broadcast
CREATE VIEW green AS SELECT p_partkey FROM part WHERE p_name LIKE '%green%';

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey, s_nationkey FROM supplier;

-- exchange: hash(ps_partkey)
CREATE VIEW costs AS
SELECT ps_partkey, ps_suppkey, ps_supplycost, s_nationkey
FROM partsupp JOIN green ON ps_partkey = p_partkey JOIN suppliers ON ps_suppkey = s_suppkey;

-- exchange: hash(l_partkey)
CREATE VIEW sold AS
SELECT l_orderkey, l_partkey, l_suppkey, l_quantity, l_extendedprice * (1 - l_discount) AS price
FROM lineitem JOIN green ON l_partkey = p_partkey;

-- exchange: hash(l_orderkey)
CREATE VIEW profits AS
SELECT l_orderkey, s_nationkey, price - ps_supplycost * l_quantity AS amount
FROM sold JOIN costs ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey;

-- exchange: hash(o_orderkey)
CREATE VIEW placed AS SELECT o_orderkey, o_orderdate FROM orders;

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT s_nationkey, year(o_orderdate) AS o_year, sum(amount) AS amount
FROM placed JOIN profits ON o_orderkey = l_orderkey
GROUP BY s_nationkey, o_year;

SELECT n_name AS nation, o_year, sum(amount) AS sum_profit
FROM subtotals JOIN nation ON s_nationkey = n_nationkey
GROUP BY n_name, o_year
ORDER BY n_name, o_year DESC;
