-- Shipping priority. A shuffle join, whose runtime filter keeps most line items off the network.

-- exchange: broadcast
CREATE VIEW builders AS SELECT c_custkey FROM customer WHERE c_mktsegment = 'BUILDING';

-- exchange: hash(o_orderkey)
CREATE VIEW placed AS
SELECT o_orderkey, o_orderdate, o_shippriority
FROM orders JOIN builders ON o_custkey = c_custkey
WHERE o_orderdate < DATE '1995-03-15';

-- exchange: hash(l_orderkey)
-- filter: l_orderkey in placed.o_orderkey
CREATE VIEW unshipped AS
SELECT l_orderkey, l_extendedprice * (1 - l_discount) AS amount FROM lineitem WHERE l_shipdate > DATE '1995-03-15';

-- exchange: merge(revenue desc, o_orderdate)
-- partial
CREATE VIEW best AS
SELECT l_orderkey, sum(amount) AS revenue, o_orderdate, o_shippriority
FROM unshipped JOIN placed ON l_orderkey = o_orderkey
GROUP BY l_orderkey, o_orderdate, o_shippriority
ORDER BY revenue DESC, o_orderdate
LIMIT 10;

SELECT * FROM best ORDER BY revenue DESC, o_orderdate LIMIT 10;
