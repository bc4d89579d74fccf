/** Storage on S3, through the AWS SDK. */
@NullMarked
package io.tailrace.s3.internal;

import org.jspecify.annotations.NullMarked;
