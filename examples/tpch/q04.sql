-- Order priority checking. EXISTS becomes a join, with the orders on the right because they are few.

-- exchange: hash(o_orderkey)
CREATE VIEW placed AS
SELECT o_orderkey, o_orderpriority
FROM orders
WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01';

-- exchange: hash(l_orderkey)
-- filter: l_orderkey in placed.o_orderkey
CREATE VIEW late AS SELECT l_orderkey FROM lineitem WHERE l_commitdate < l_receiptdate;

-- exchange: gather
-- partial
CREATE VIEW counts AS
SELECT o_orderpriority, count(*) AS late_orders
FROM (SELECT DISTINCT o_orderkey, o_orderpriority FROM late JOIN placed ON l_orderkey = o_orderkey)
GROUP BY o_orderpriority;

SELECT o_orderpriority, sum(late_orders)::BIGINT AS order_count
FROM counts
GROUP BY o_orderpriority
ORDER BY o_orderpriority;
