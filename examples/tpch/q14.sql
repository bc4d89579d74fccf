-- Promotion effect. One month's line items are fewer than the parts, so they are broadcast.

-- exchange: broadcast
CREATE VIEW sold AS
SELECT l_partkey, l_extendedprice * (1 - l_discount) AS amount
FROM lineitem
WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01';

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT sum(CASE WHEN p_type LIKE 'PROMO%' THEN amount ELSE 0 END) AS promotion, sum(amount) AS total
FROM part JOIN sold ON p_partkey = l_partkey;

SELECT 100.00 * sum(promotion) / sum(total) AS promo_revenue FROM subtotals;
