// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @elementwise
// CHECK-NEXT: nn.cast %x to = f8E4M3FN saturate = false : {{.*}} -> tensor<2x4xf8E4M3FN>
// CHECK-NEXT: nn.gelu %x approximate = "tanh" : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.max %x, %x, %x : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.less %x, %x : {{.*}} -> tensor<2x4xi1>
// CHECK-NEXT: nn.where %less, %x, %max : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.mod %x, %x fmod = true : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.asinh %x : {{.*}} -> tensor<2x4xf32>
func.func @elementwise(%x: tensor<2x4xf32>) {
  %cast = nn.cast %x to = f8E4M3FN saturate = false : (tensor<2x4xf32>) -> tensor<2x4xf8E4M3FN>
  %gelu = nn.gelu %x approximate = "tanh" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %max = nn.max %x, %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %less = nn.less %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  %where = nn.where %less, %x, %max : (tensor<2x4xi1>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %mod = nn.mod %x, %x fmod = true : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %asinh = nn.asinh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return
}

// CHECK-LABEL: @reductions
// CHECK-NEXT: nn.reduce_l2 %x keepdims = false : {{.*}} -> tensor<f32>
// CHECK-NEXT: nn.reduce_sum %x, %axis : {{.*}} -> tensor<?x?xf32>
// CHECK-NEXT: nn.arg_max %x axis = 1 : {{.*}} -> tensor<2x1xi64>
// CHECK-NEXT: nn.cum_sum %x, %axis reverse = true : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.einsum %x, %x equation = "ik,jk" : {{.*}} -> tensor<2x2xf32>
func.func @reductions(%x: tensor<2x4xf32>, %axis: tensor<1xi64>) {
  %reduce_l2 = nn.reduce_l2 %x keepdims = false : (tensor<2x4xf32>) -> tensor<f32>
  %reduce_sum = nn.reduce_sum %x, %axis : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<?x?xf32>
  %arg_max = nn.arg_max %x axis = 1 : (tensor<2x4xf32>) -> tensor<2x1xi64>
  %cum_sum = nn.cum_sum %x, %axis reverse = true : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x4xf32>
  %einsum = nn.einsum %x, %x equation = "ik,jk" : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x2xf32>
  func.return
}

// CHECK-LABEL: @normalization
// CHECK-NEXT: nn.log_softmax %x axis = 0 : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.rms_norm %x, %x epsilon = 0.5 stash_type = f64 : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: nn.lp_norm %x p = 1 : {{.*}} -> tensor<2x4xf32>
func.func @normalization(%x: tensor<2x4xf32>) {
  %log_softmax = nn.log_softmax %x axis = 0 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %rms_norm = nn.rms_norm %x, %x epsilon = 0.5 stash_type = f64 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %lp_norm = nn.lp_norm %x p = 1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return
}

// CHECK-LABEL: @attention
// CHECK-NEXT: nn.attention %q, %q, %q is_causal = true q_num_heads = 2 kv_num_heads = 2 : {{.*}} -> tensor<1x3x8xf32>
func.func @attention(%q: tensor<1x3x8xf32>) {
  %attention = nn.attention %q, %q, %q is_causal = true q_num_heads = 2 kv_num_heads = 2 : (tensor<1x3x8xf32>, tensor<1x3x8xf32>, tensor<1x3x8xf32>) -> tensor<1x3x8xf32>
  func.return
}

// CHECK-LABEL: @losses
// CHECK-NEXT: nn.softmax_cross_entropy_loss %x, %target reduction = "none" : {{.*}} -> tensor<2xf32>
func.func @losses(%x: tensor<2x4xf32>, %target: tensor<2xi64>) {
  %softmax_cross_entropy_loss = nn.softmax_cross_entropy_loss %x, %target reduction = "none" : (tensor<2x4xf32>, tensor<2xi64>) -> tensor<2xf32>
  func.return
}

// CHECK-LABEL: @spectral
// CHECK-NEXT: nn.dft %signal onesided = true : {{.*}} -> tensor<1x5x2xf32>
// CHECK-NEXT: nn.hann_window %size output_datatype = f16 : {{.*}} -> tensor<?xf16>
func.func @spectral(%signal: tensor<1x8x1xf32>, %size: tensor<i64>) {
  %dft = nn.dft %signal onesided = true : (tensor<1x8x1xf32>) -> tensor<1x5x2xf32>
  %hann_window = nn.hann_window %size output_datatype = f16 : (tensor<i64>) -> tensor<?xf16>
  func.return
}
