// RUN: npuc-opt %s --shape input0=5x3 | filecheck %s
// RUN: not npuc-opt %s --shape input0=5x4 2>&1 | filecheck %s --check-prefix BAD

// CHECK: @main(%{{.*}}: tensor<5x3xf32>) -> tensor<5x3xf32>
// BAD: npuc-opt: error: {{.*}}--shape: input 'input0': it is float32[?, 3], which cannot be [5, 4]
func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = nn.relu %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  func.return %y : tensor<?x3xf32>
}
