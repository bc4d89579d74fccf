-- Shipping modes. So few line items qualify that they, not the orders, are broadcast.

-- exchange: broadcast
CREATE VIEW late AS
SELECT l_orderkey, l_shipmode
FROM lineitem
WHERE l_shipmode IN ('MAIL', 'SHIP')
  AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
  AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01';

-- exchange: gather
-- partial
CREATE VIEW counts AS
SELECT l_shipmode,
       count(*) FILTER (o_orderpriority IN ('1-URGENT', '2-HIGH')) AS high,
       count(*) FILTER (o_orderpriority NOT IN ('1-URGENT', '2-HIGH')) AS low
FROM orders JOIN late ON o_orderkey = l_orderkey
GROUP BY l_shipmode;

SELECT l_shipmode, sum(high) AS high_line_count, sum(low) AS low_line_count
FROM counts
GROUP BY l_shipmode
ORDER BY l_shipmode;
