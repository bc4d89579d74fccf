-- Order priority checking. The few orders are broadcast; an order with late lines on two workers is counted once.

-- exchange: broadcast
CREATE VIEW placed AS
SELECT o_orderkey, o_orderpriority
FROM orders
WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01';

-- exchange: gather
-- partial
CREATE VIEW late AS
SELECT DISTINCT o_orderkey, o_orderpriority
FROM lineitem JOIN placed ON l_orderkey = o_orderkey
WHERE l_commitdate < l_receiptdate;

SELECT o_orderpriority, count(*) AS order_count
FROM (SELECT DISTINCT * FROM late)
GROUP BY o_orderpriority
ORDER BY o_orderpriority;
