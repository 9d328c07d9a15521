// RUN: npuc-opt %s -p 'fuse-linear-add{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matmul_becomes_gemm(
// CHECK-DAG: nn.constant <[5.0, 6.0] :
// CHECK: nn.gemm %x
// CHECK-NEXT: func.return
func.func @matmul_becomes_gemm(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %z = nn.add %c, %y : (tensor<2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @beta_scales_the_old_bias(
// CHECK-DAG: nn.constant <[15.0, 18.0] :
// CHECK: nn.gemm %x, %w, %{{[^ ]+}} :
// CHECK-NEXT: func.return
func.func @beta_scales_the_old_bias(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %y = nn.gemm %x, %w, %c beta = 2.0 : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %z = nn.add %y, %c : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @scaled_addend(
// CHECK-DAG: nn.constant <[10.0, 12.0] :
// CHECK: nn.gemm %x
// CHECK-NEXT: func.return
func.func @scaled_addend(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %alpha = nn.constant <2.0 : tensor<f32>>
  %scaled = nn.mul %alpha, %c : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
  %z = nn.add %y, %scaled : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @batched_addends_merge(
// CHECK: nn.matmul
// CHECK-NEXT: nn.constant <[10.0, 12.0] :
// CHECK-NEXT: nn.add
// CHECK-NEXT: func.return
func.func @batched_addends_merge(%x: tensor<3x2x2xf32>) -> tensor<3x2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<3x2x2xf32>, tensor<2x2xf32>) -> tensor<3x2x2xf32>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %biased = nn.add %y, %c : (tensor<3x2x2xf32>, tensor<2xf32>) -> tensor<3x2x2xf32>
  %z = nn.add %biased, %c : (tensor<3x2x2xf32>, tensor<2xf32>) -> tensor<3x2x2xf32>
  func.return %z : tensor<3x2x2xf32>
}

// CHECK-LABEL: @per_row(
// CHECK: nn.add 
// WHY: 'per_row' {{.*}}: the addend does not vary along the output channels alone
func.func @per_row(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = nn.constant <[[5.0], [6.0]] : tensor<2x1xf32>>
  %z = nn.add %y, %c : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32> loc("per_row")
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @runtime_addend(
// CHECK: nn.add 
// WHY: 'runtime_addend' {{.*}}: the addend is not a constant
func.func @runtime_addend(%x: tensor<2x2xf32>, %c: tensor<2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.add %c, %y : (tensor<2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc("runtime_addend")
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @product_is_an_output(
// CHECK: nn.add 
// WHY: 'product_is_an_output' {{.*}}: nn.matmul has other users
func.func @product_is_an_output(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %z = nn.add %y, %c : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32> loc("product_is_an_output")
  func.return %y, %z : tensor<2x2xf32>, tensor<2x2xf32>
}
